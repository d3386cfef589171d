"""What the tests share: loopback servers, sample data and ways to run the product."""
