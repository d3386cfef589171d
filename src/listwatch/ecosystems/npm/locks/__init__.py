"""The lock files of npm, Yarn, pnpm and Bun. Each reader raises ValueError for a file that it cannot parse."""

from listwatch.ecosystems.npm.locks.pins import add_pin as add_pin
