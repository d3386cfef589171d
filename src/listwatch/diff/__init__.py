"""How two sets of files differ: releases, directories or sources."""
