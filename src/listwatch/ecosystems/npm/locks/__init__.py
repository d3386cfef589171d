"""The lock files of npm, Yarn, pnpm and Bun. Each reader raises ValueError for a file that it cannot parse."""
