"""Which rate is in force for each source, and who set it."""

from listwatch.config.loading import Config
from listwatch.crawl.plan import origins_of
from listwatch.fetch.pacing import budget_host, interval_for, strictest_sources
from listwatch.model.report import RateInForce
from listwatch.text.urls import host_of


def rates_in_force(config: Config) -> dict[str, RateInForce]:
    """By source, the pace of its requests to its first host. The strictest `rate` that is set binds a whole host."""
    origins = {name: origins_of(source) for name, source in config.sources.items()}
    strictest = strictest_sources((source, origins[name]) for name, source in config.sources.items())
    rates = {}
    for name, source in config.sources.items():
        if not origins[name]:
            continue
        host = budget_host(host_of(origins[name][0]) or "")
        binding = strictest.get(host, source)
        if interval_for(binding, host) <= interval_for(source, host):
            binding = source
        if binding.rate is None:
            set_by = "default"
        else:
            set_by = "[defaults]" if binding.rate == config.settings.defaults.get("rate") else binding.name
        interval = interval_for(binding, host)
        rates[name] = RateInForce(binding.rate or (1 / interval if interval else 0), set_by, host)
    return rates
