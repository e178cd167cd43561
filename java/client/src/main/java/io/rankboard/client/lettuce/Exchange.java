package io.rankboard.client.lettuce;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.ProtocolKeyword;
import io.netty.buffer.ByteBuf;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UncertainException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.net.Command;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * One pipeline. Lettuce keeps commands while it is disconnected, and sends unanswered ones again when it reconnects.
 * So a command that is encoded a second time, or after we have given up, goes out as a {@code PING}.
 */
final class Exchange {
    final List<AsyncCommand<byte[], byte[], Object>> commands = new ArrayList<>();
    private final CompletableFuture<Object> finished = new CompletableFuture<>();
    private boolean sent;
    private boolean abandoned;

    /** Lettuce handles {@code MULTI} and others specially, and knows them by this text. */
    private record Name(byte[] bytes) implements ProtocolKeyword {
        @Override
        public byte[] getBytes() {
            return bytes;
        }

        @Override
        public String toString() {
            return "RANKBOARD";
        }
    }

    private final class Once extends io.lettuce.core.protocol.Command<byte[], byte[], Object> {
        /** Lettuce's own encoding makes an object and several checked writes for each word. */
        private final byte[] wire;

        private boolean encoded;

        Once(Command command) {
            super(new Name(command.words().get(0)), new TreeOutput(), new CommandArgs<>(ByteArrayCodec.INSTANCE));
            wire = command.toResp();
        }

        @Override
        public void encode(ByteBuf buffer) {
            if (encoded) {
                abandon("the connection was lost");
            }
            encoded = true;
            if (mayGoOut()) {
                buffer.writeBytes(wire);
            } else {
                new io.lettuce.core.protocol.Command<>(CommandType.PING, null).encode(buffer);
            }
        }
    }

    Exchange(List<Command> pipeline) {
        pipeline.forEach(command -> commands.add(new AsyncCommand<>(new Once(command))));
        CompletableFuture.allOf(commands.toArray(CompletableFuture<?>[]::new)).whenComplete((none, error) -> {
            if (error == null) {
                finished.complete(null);
            } else {
                finished.completeExceptionally(error);
            }
        });
    }

    private synchronized boolean mayGoOut() {
        sent |= !abandoned;
        return !abandoned;
    }

    synchronized RankboardException abandon(String why) {
        abandoned = true;
        RankboardException error = sent ? new UncertainException(why) : new UnreachableException(why);
        finished.completeExceptionally(error);
        return error;
    }

    List<Object> await(String node, Duration timeout) {
        try {
            finished.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
            return commands.stream().map(AsyncCommand::join).toList();
        } catch (TimeoutException late) {
            throw abandon(node + " gave no reply in " + timeout.toMillis() + " ms");
        } catch (ExecutionException | CancellationException failed) {
            throw abandon(node + ": " + (failed.getCause() == null ? failed : failed.getCause()).getMessage());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw abandon("the thread was interrupted while it waited for " + node);
        }
    }
}
