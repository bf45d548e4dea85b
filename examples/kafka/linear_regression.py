r"""Fits a line to all points on a topic, and prints it each time that it changes.

python linear_regression.py localhost:9092 &
printf '{"x": 0, "y": 1}\n{"x": 2, "y": 5}\n' | kcat -P -b localhost:9092 -t points
"""

import sys

import thalweg as pw

points = pw.io.kafka.simple_read(sys.argv[1], "points", format="json", schema=pw.schema_from_types(x=float, y=float))

mean = pw.reducers.avg
means = points.reduce(x=mean(points.x), y=mean(points.y), xx=mean(points.x * points.x), xy=mean(points.x * points.y))
spread = means.with_columns(variance=means.xx - means.x * means.x).filter(pw.this.variance > 0)
slopes = spread.with_columns(slope=(spread.xy - spread.x * spread.y) / spread.variance)
line = slopes.select(slopes.slope, intercept=slopes.y - slopes.slope * slopes.x)


def show(key, row, time, is_addition):
    if is_addition:
        print(f"y = {row['slope']:.3f} x {row['intercept']:+.3f}", flush=True)


pw.io.subscribe(line, show)
pw.run()
