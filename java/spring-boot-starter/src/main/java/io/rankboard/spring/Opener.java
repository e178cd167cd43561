package io.rankboard.spring;

import io.rankboard.client.Board;
import io.rankboard.client.Definition;
import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** Opens a declared board at the first chance. It creates only a board that this process has never seen. */
final class Opener {
    /** The same board, under the two sets of time limits. */
    record Open(Board reads, Board writes) {}

    private final BoardProperties declared;
    private final Definition definition;
    private final boolean create;
    private final Clients clients;
    private final Executor thread;
    private final Monitor monitor;
    private CompletableFuture<Open> attempt;
    private volatile Open open;
    private volatile boolean seen;

    Opener(BoardProperties declared, boolean create, Clients clients, Executor thread, Monitor monitor) {
        this.declared = declared;
        this.create = create;
        this.clients = clients;
        this.thread = thread;
        this.monitor = monitor;
        try {
            this.definition = declared.definition();
        } catch (IllegalArgumentException error) {
            throw mistake(error);
        }
    }

    /** Names the board in an error that only a change to the application's settings can mend. */
    IllegalStateException mistake(RuntimeException error) {
        return new IllegalStateException(
                "The board '" + declared.name() + "' in rankboard.boards cannot be set up: " + error.getMessage());
    }

    boolean isOpen() {
        return open != null;
    }

    /** Joins the attempt that is under way or has succeeded, or else starts one. */
    synchronized CompletableFuture<Open> attempt() {
        if (attempt == null || attempt.isCompletedExceptionally()) {
            try {
                attempt = CompletableFuture.supplyAsync(this::openAndReport, thread);
            } catch (RejectedExecutionException closed) {
                attempt = CompletableFuture.failedFuture(new UnreachableException("the application has shut down"));
            }
        }
        return attempt;
    }

    /** Whatever keeps the board from opening is not the fault of the caller, whose request was never sent. */
    Open await(long deadline) {
        if (open != null) {
            return open;
        }
        try {
            return Workers.await(attempt(), deadline, () -> new UnreachableException("the server has not answered"));
        } catch (MissingBoardException missing) {
            throw missing;
        } catch (RuntimeException error) {
            throw new UnreachableException("the board is not open yet: " + error.getMessage(), error);
        }
    }

    private Open openAndReport() {
        try {
            prepare();
            open = new Open(
                    clients.reads().open(declared.name(), declared.shards()),
                    clients.writes().open(declared.name(), declared.shards()));
        } catch (RuntimeException error) {
            monitor.failed(error);
            throw error;
        }
        monitor.worked();
        List<String> unmet = declared.unmetBy(open.reads.schema());
        if (!unmet.isEmpty()) {
            Monitor.LOG.warn("The board '" + declared.name() + "' differs from its declaration in " + unmet
                    + ". An existing board is changed only by RANK.ALTER.");
        }
        return open;
    }

    /** On a board that exists, creating it only compares the definitions. */
    private void prepare() {
        try {
            clients.setup().open(declared.name(), declared.shards());
            seen = true;
        } catch (MissingBoardException missing) {
            if (seen || !create) {
                throw missing;
            }
        }
        try {
            if (create) {
                clients.setup().create(declared.name(), declared.shards(), definition);
            }
        } catch (RankboardException error) {
            // A server that takes no writes can still be read.
            if (!seen || !mayPass(error)) {
                throw error;
            }
        }
        if (!seen) {
            seen = true;
            Monitor.LOG.warn("The board '" + declared.name() + "' did not exist, and has been created empty");
        }
    }

    /**
     * Whether an attempt's error may pass with no change to the application: an outage, a lost shard, a server that
     * takes no writes for now, or shards that are changing over to new weights.
     */
    static boolean mayPass(RuntimeException error) {
        return error instanceof MissingBoardException
                || error instanceof RankboardException known
                        && (known.mayPass() || known.getMessage().startsWith("the shard "));
    }
}
