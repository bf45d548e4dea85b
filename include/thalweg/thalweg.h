/* Thalweg keeps the results of a pipeline current while its inputs change.
 *
 * A program describes its pipeline in a plan (plan.h, expr.h), gives it sources and sinks (files.h, input.h,
 * subscribe.h) and runs it (run.h). */
#ifndef THALWEG_THALWEG_H
#define THALWEG_THALWEG_H

#include "thalweg/arrow.h"
#include "thalweg/changes.h"
#include "thalweg/chunk.h"
#include "thalweg/error.h"
#include "thalweg/expr.h"
#include "thalweg/files.h"
#include "thalweg/input.h"
#include "thalweg/kafka.h"
#include "thalweg/libraries.h"
#include "thalweg/loop.h"
#include "thalweg/messages.h"
#include "thalweg/neighbours.h"
#include "thalweg/nested.h"
#include "thalweg/objects.h"
#include "thalweg/parquet.h"
#include "thalweg/persistence.h"
#include "thalweg/plan.h"
#include "thalweg/postgres.h"
#include "thalweg/rejected.h"
#include "thalweg/report.h"
#include "thalweg/run.h"
#include "thalweg/search.h"
#include "thalweg/shorthand.h"
#include "thalweg/snapshot.h"
#include "thalweg/sql.h"
#include "thalweg/sqlite.h"
#include "thalweg/step.h"
#include "thalweg/subscribe.h"
#include "thalweg/synchronize.h"
#include "thalweg/team.h"
#include "thalweg/temporal.h"
#include "thalweg/value.h"

#endif
