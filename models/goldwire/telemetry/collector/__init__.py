"""The collector behind `goldwire ipt`. docs/collector.md says what it reports, and how."""
