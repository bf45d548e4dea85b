"""Keeps the table `totals` equal to a join and a sum over two others, while they change.

The server needs `wal_level = logical`. It is found as psql finds it, by PGHOST, PGDATABASE, PGUSER and their like.

    psql -f shop.sql
    python totals.py &
    psql -c "UPDATE orders SET cents = 100 WHERE number = 1"
    psql -c "TABLE totals"
"""

import thalweg as pw


class Customer(pw.Schema):
    code: int = pw.column_definition(primary_key=True)
    name: str


class Order(pw.Schema):
    number: int = pw.column_definition(primary_key=True)
    customer: int
    cents: int


customers = pw.io.postgres.read({}, "customers", Customer, publication_name="shop")
orders = pw.io.postgres.read({}, "orders", Order, publication_name="shop")

named = orders.join(customers, orders.customer == customers.code).select(customers.name, orders.cents)
totals = named.groupby(named.name).reduce(named.name, orders=pw.reducers.count(), cents=pw.reducers.sum(named.cents))

pw.io.postgres.write(totals, {}, "totals", init_mode="replace", output_table_type="snapshot", primary_key=[totals.name])
pw.run()
