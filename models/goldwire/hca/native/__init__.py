"""Native InfiniBand: the link layer and subnet management."""
