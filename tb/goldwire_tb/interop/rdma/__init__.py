"""Rows in which Linux's own RDMA programs, over Soft-RoCE, have us as their peer."""
