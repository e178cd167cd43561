package io.rankboard.client;

import java.util.List;

/** Gives consecutive rows their ranks. */
final class Numbering {
    private final Ties ties;
    private long rowsBefore;
    private long rank;
    private String standing;

    Numbering(Ties ties) {
        this(ties, 0, 0, "");
    }

    /** Starts after some rows, where a row with this standing would share this rank. */
    Numbering(Ties ties, long rowsBefore, long rank, String standing) {
        this.ties = ties;
        this.rowsBefore = rowsBefore;
        this.rank = rank;
        this.standing = standing;
    }

    long next(Row row) {
        rowsBefore++;
        if (ties == Ties.UNIQUE) {
            rank = rowsBefore;
        } else if (!row.standing().equals(standing)) {
            standing = row.standing();
            rank = ties == Ties.DENSE ? rank + 1 : rowsBefore;
        }
        return rank;
    }

    List<Row> assign(List<Row> rows) {
        rows.forEach(row -> row.rank = next(row));
        return rows;
    }
}
