"""jsDelivr: the directory pages of its CDN, and its data API."""
