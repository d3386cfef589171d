"""What a crawl writes: its record, its pages and its entries."""
