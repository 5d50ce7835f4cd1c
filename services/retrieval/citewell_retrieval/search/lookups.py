"""Connections for what a search looks up by key, which takes Postgres four times as long to plan as to do."""

from citewell_common.database.connection import Database
from citewell_common.service import Service
from citewell_common.settings import DatabaseSettings

_CONNECTIONS = 4
_SERVER_SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",  # a plan that is made for a small table must still suit it after an import
    "jit": "off",
}


def open_lookups(service: Service, settings: DatabaseSettings) -> Database:
    lookups = Database(settings.database_url.get_secret_value(), service.name, _SERVER_SETTINGS, _CONNECTIONS)
    service.on_stop(lookups.aclose)
    return lookups
