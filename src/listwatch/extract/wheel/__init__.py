"""From what a wheel says about itself to entries, so that every source describes one wheel in the same way."""
