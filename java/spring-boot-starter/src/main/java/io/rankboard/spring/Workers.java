package io.rankboard.spring;

import io.rankboard.client.error.UncertainException;
import io.rankboard.client.error.UnreachableException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** A bounded pool. Requests run here because a driver's own timeouts do not cover every wait, such as for its pool. */
final class Workers implements AutoCloseable {
    private final String kind;
    private final ThreadPoolExecutor pool;
    private volatile boolean troubled;

    /** Work that either starts by its deadline or never does. */
    final class Job<T> {
        final CompletableFuture<T> result = new CompletableFuture<>();
        /** Null until the worker or the caller has decided. */
        private final AtomicReference<Boolean> begins = new AtomicReference<>();

        private final FutureTask<Void> task;

        private Job(long deadline, Supplier<T> work) {
            task = new FutureTask<>(() -> run(deadline, work), null);
        }

        private void run(long deadline, Supplier<T> work) {
            if (System.nanoTime() - deadline > 0) {
                withdraw();
            } else if (begins.compareAndSet(null, true)) {
                result.completeAsync(work, Runnable::run);
            }
        }

        /** Tells whether the work is now sure never to run. */
        private boolean withdraw() {
            begins.compareAndSet(null, false);
            if (!begins.get()) {
                result.completeExceptionally(busy());
            }
            return !begins.get();
        }
    }

    Workers(String kind, int threads, int queue) {
        this.kind = kind;
        pool = new ThreadPoolExecutor(
                threads, threads, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(queue), threads(kind));
        pool.allowCoreThreadTimeOut(true);
    }

    static ThreadFactory threads(String kind) {
        CustomizableThreadFactory factory = new CustomizableThreadFactory("rankboard-" + kind + "-");
        factory.setDaemon(true);
        return factory;
    }

    static long deadline(Duration time) {
        return System.nanoTime() + time.toNanos();
    }

    /** Gives the result or throws the work's own error. At the deadline or an interrupt, it throws {@code late}. */
    static <T> T await(Future<T> future, long deadline, Supplier<RuntimeException> late) {
        try {
            return future.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException failed) {
            if (failed.getCause() instanceof Error error) {
                throw error;
            }
            throw failed.getCause() instanceof RuntimeException error ? error : new IllegalStateException(failed);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw late.get();
        } catch (TimeoutException timeout) {
            throw late.get();
        }
    }

    /** During an outage nothing queues, so that waiting callers cannot use up the application's own threads. */
    void setTroubled(boolean outage) {
        troubled = outage;
    }

    <T> Job<T> submit(long deadline, Supplier<T> work) {
        Job<T> job = new Job<>(deadline, work);
        try {
            if (troubled && pool.getActiveCount() + queued() >= pool.getMaximumPoolSize()) {
                job.withdraw();
            } else {
                pool.execute(job.task);
            }
        } catch (RejectedExecutionException full) {
            job.withdraw();
        }
        return job;
    }

    /** Runs work that may write. At the deadline it is stopped, and the error tells whether it had begun. */
    <T> T run(long deadline, Supplier<T> work) {
        Job<T> job = submit(deadline, work);
        return await(job.result, deadline, () -> {
            boolean begun = !job.withdraw();
            job.task.cancel(true);
            pool.remove(job.task);
            return begun
                    ? new UncertainException("the write may have been applied: there was no reply in time")
                    : busy();
        });
    }

    private UnreachableException busy() {
        return new UnreachableException("no thread for " + kind + " was free in time");
    }

    int queued() {
        return pool.getQueue().size();
    }

    @Override
    public void close() {
        pool.shutdownNow();
    }
}
