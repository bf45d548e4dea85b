/* Keeps alerts.csv up to date with the measurements that are over their thresholds.
 *
 *     cc alerts.c -o alerts $(pkg-config --cflags --libs thalweg)
 *
 * Run it in a folder that has measurements.csv (name,value) and thresholds.csv (name,threshold), then edit either file.
 * Ctrl-C stops it. With --once it reads the files once, and ends. */
#include <stdio.h>
#include <string.h>
#include <thalweg/thalweg.h>

static tw_table *read_csv(tw_plan *plan, const char *path, const char *number, bool is_watched) {
    tw_source_field fields[] = {{.name = "name", .type.kind = TW_STR}, {.name = number, .type.kind = TW_INT}};
    tw_format csv = {.kind = TW_FORMAT_CSV, .fields = fields, .field_count = 2};
    return tw_read_files(plan, &(tw_read_options){.path = path, .format = csv, .is_watched = is_watched});
}

/* No step needs a check. The first that fails leaves its error in the plan, and the rest do nothing. */
static void describe_pipeline(tw_plan *plan, bool is_live) {
    tw_table *measurements = read_csv(plan, "measurements.csv", "value", is_live);
    tw_table *thresholds = read_csv(plan, "thresholds.csv", "threshold", is_live);

    tw_table *paired = tw_join_on(measurements, thresholds, TW_JOIN_INNER, "name");
    tw_expr *is_over = TW_CALL(plan, ">", tw_expr_named(paired, "value"), tw_expr_named(paired, "threshold"));
    tw_table *over = tw_filter(paired, is_over);

    tw_named_expr shown[] = {{"name", tw_expr_named(over, "name")}, {"value", tw_expr_named(over, "value")}};
    tw_write_file(tw_select(over, shown, 2), &(tw_write_options){.path = "alerts.csv", .format = TW_FORMAT_CSV});
}

int main(int argc, char **argv) {
    tw_plan *plan = tw_plan_create();
    if (!plan) {
        return 1;
    }
    describe_pipeline(plan, argc < 2 || strcmp(argv[1], "--once") != 0);

    tw_error error;
    tw_status status = tw_plan_run(plan, NULL, &error);
    if (status != TW_OK) {
        (void)fprintf(stderr, "alerts: %s\n", error.message);
    }
    tw_plan_destroy(plan);
    return status != TW_OK;
}
