"""Each alert declared once, and judged on the samples that Prometheus sees."""
