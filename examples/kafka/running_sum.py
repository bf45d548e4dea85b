"""Sends the sum of all numbers on one topic to another, each time that it changes.

python running_sum.py localhost:9092 &
echo '{"value": 2}' | kcat -P -b localhost:9092 -t numbers
kcat -C -b localhost:9092 -t sums
"""

import sys

import thalweg as pw

kafka = {"bootstrap.servers": sys.argv[1], "group.id": "running-sum", "auto.offset.reset": "earliest"}

numbers = pw.io.kafka.read(kafka, "numbers", format="json", schema=pw.schema_from_types(value=int))
pw.io.kafka.write(numbers.reduce(total=pw.reducers.sum(numbers.value)), kafka, "sums")

# The folder keeps the sum, and the offsets that it covers, from one run to the next.
pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("running-sum")))
