"""Who is answered: host names, the token and browser sessions."""
