"""Many writes to an SQLite store in one transaction.

MLflow commits seven times for each run. Sharing one commit nearly halves the cost of a trial, and a kill then leaves
a run whole or absent.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient
from sqlalchemy.orm import Session


@contextmanager
def transaction(client: MlflowClient) -> Iterator[None]:
    """Does nothing for a server, or for a database that has other users to be fair to."""
    store = client._tracking_client.store
    if getattr(store, "db_type", None) != "sqlite":
        yield
        return
    with store.engine.connect() as connection:

        @contextmanager
        def joined(read_only: bool = True) -> Iterator[Session]:
            # MLflow rolls back to get over a repeated point, which must undo its own call and no more.
            mode = "rollback_only" if read_only else "create_savepoint"
            with Session(connection, join_transaction_mode=mode) as inner:  # type: ignore[arg-type]
                yield inner
                inner.commit()

        for statement in ("PRAGMA foreign_keys = ON", "PRAGMA busy_timeout = 30000", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)
        usual, store.ManagedSessionMaker = store.ManagedSessionMaker, joined
        try:
            yield
            connection.commit()
        finally:
            store.ManagedSessionMaker = usual
