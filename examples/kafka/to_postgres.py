"""Keeps the Postgres table `balances` equal to the sums of the payments on a topic, through any crash.

Postgres is found as psql finds it, by PGHOST, PGDATABASE, PGUSER and their like.

    python to_postgres.py localhost:9092 &
    echo '{"account": "a", "cents": 250}' | kcat -P -b localhost:9092 -t payments
    psql -c "TABLE balances"
"""

import sys

import thalweg as pw

payments = pw.io.kafka.simple_read(
    sys.argv[1], "payments", format="json", schema=pw.schema_from_types(account=str, cents=int)
)
balances = payments.groupby(payments.account).reduce(payments.account, cents=pw.reducers.sum(payments.cents))

pw.io.postgres.write(
    balances, {}, "balances", init_mode="replace", output_table_type="snapshot", primary_key=[balances.account]
)
pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("to-postgres")))
