package io.rankboard.flink;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** The board and the job's state no longer fit, so going on would miscount. Flink does not restart the job. */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class BoardOutOfStepException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private BoardOutOfStepException(String message) {
        super(message);
    }

    static BoardOutOfStepException lost(String board, String detail) {
        return new BoardOutOfStepException("The board '" + board + "' has lost events that no checkpoint holds any "
                + "more: " + detail + ". Bring back a copy of the board that has them, or delete the board and run "
                + "the job from the beginning without state.");
    }

    static BoardOutOfStepException shared(String source) {
        return new BoardOutOfStepException("Another sink feeds the board under the source '" + source + "', so some of "
                + "this one's events were not counted. Give each sink its own name, and feed the board afresh.");
    }

    static BoardOutOfStepException refused(String board, long count, String first) {
        return new BoardOutOfStepException("The board '" + board + "' refused " + count + " events and has passed over "
                + "them. The first was " + first + ". Mend the cause, or use skipBadEvents().");
    }

    static BoardOutOfStepException ahead(String board, String source, long found, long expected) {
        return new BoardOutOfStepException("The board '" + board + "' has events that this job would count again: its "
                + "source '" + source + "' is at " + found + ", and the job at " + expected + ". Start the job from "
                + "its latest checkpoint or savepoint. If these are other events, give the sink another name.");
    }
}
