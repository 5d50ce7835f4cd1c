"""Brings a schema up to date with two Alembic branches: the tables of every service, and its own."""

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select
from sqlalchemy.schema import CreateSchema


def migrate(connection: Connection, service: str) -> None:
    # Replicas start together, and take turns.
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"citewell.migrate.{service}"))))
    connection.execute(CreateSchema(service, if_not_exists=True))
    config = Config(attributes={"connection": connection, "schema": service})
    config.set_main_option("script_location", "citewell_common.database:migrations")
    config.set_main_option("path_separator", "space")
    config.set_main_option(
        "version_locations", f"citewell_common.database:migrations/versions citewell_{service}:migrations"
    )
    command.upgrade(config, "heads")
