/* ledger.h: a small persisted pipeline whose right output is known, however its runs have failed on the way.
 *
 * It joins an input's sales with prices from files, and writes each key's total. Each phase edits the prices and brings
 * more sales. All its paths are in the working folder. */
#ifndef TESTS_PERSIST_LEDGER_H
#define TESTS_PERSIST_LEDGER_H

#include "thalweg/persistence.h"

#define LEDGER_FOLDER "ledger/stored"
#define LEDGER_OUTPUT "ledger/totals.csv"

enum { LEDGER_PHASES = 3 };

typedef struct {
    tw_persistence persistence; /* But for its folder. */
    bool is_cut_short;          /* It ends with no final checkpoint. */
    bool is_changed;            /* Another program, with the same output. */
} ledger;

/* Removes what earlier runs have left. */
void ledger_begin(void);
void ledger_edit_prices(int phase);
/* Brings the sales up to this phase's that the folder lacks. */
tw_status ledger_run(const ledger *settings, int phase, tw_error *err);
/* After the last phase, the changes in the output must add up to one row for each total. */
void ledger_check_output(void);

#endif
