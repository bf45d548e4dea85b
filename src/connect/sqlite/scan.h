/* scan.h: shows a replica the rows of a query. */
#ifndef TW_CONNECT_SQLITE_SCAN_H
#define TW_CONNECT_SQLITE_SCAN_H

#include "connect/sql/replica.h"
#include "connect/sqlite/database.h"

/* After TW_WOULD_BLOCK the replica is as it was. */
TW_MUST_CHECK tw_status tw_sqlite_scan(tw_sql_replica *replica, tw_sqlite_database *database, sqlite3_stmt *query,
                                       uint32_t column_count, tw_worker *lead);

#endif
