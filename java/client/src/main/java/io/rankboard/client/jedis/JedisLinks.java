package io.rankboard.client.jedis;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.UncertainException;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Driver;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;

/** Links on a connection or a pipeline. Jedis retries commands only in its layers above these. */
final class JedisLinks {
    private JedisLinks() {}

    /** A connection, with what gives it back. */
    static final class OnConnection implements Driver.Link {
        private final Connection connection;
        private final Runnable giveBack;
        private int awaited;
        private boolean closed;

        OnConnection(Connection connection, Runnable giveBack) {
            this.connection = connection;
            this.giveBack = giveBack;
        }

        @Override
        public void send(List<Command> commands) {
            awaited = commands.size();
            try {
                commands.forEach(command -> connection.sendCommand(arguments(command)));
                // The only public way to flush.
                connection.getMany(0);
            } catch (JedisException error) {
                throw lost(error);
            }
        }

        @Override
        public List<Object> receive(Duration timeout) {
            try {
                int usual = connection.getSoTimeout();
                connection.setSoTimeout((int) Math.max(1, Math.min(Integer.MAX_VALUE, timeout.toMillis())));
                List<Object> replies = plainList(connection.getMany(awaited));
                connection.setSoTimeout(usual);
                awaited = 0;
                return replies;
            } catch (JedisException error) {
                throw lost(error);
            }
        }

        @Override
        public void close() {
            if (awaited > 0) {
                connection.setBroken();
            }
            if (!closed) {
                closed = true;
                quietly(giveBack);
            }
        }
    }

    /** The one way to borrow a connection that every {@code UnifiedJedis} has. It keeps the client's own timeout. */
    static final class OnPipeline implements Driver.Link {
        private final AbstractPipeline pipeline;
        private final List<Response<Object>> responses = new ArrayList<>();
        private boolean closed;

        OnPipeline(AbstractPipeline pipeline) {
            this.pipeline = pipeline;
        }

        @Override
        public void send(List<Command> commands) {
            responses.clear();
            try {
                commands.forEach(command -> responses.add(pipeline.sendCommand(arguments(command))));
            } catch (JedisException error) {
                throw lost(error);
            }
        }

        @Override
        public List<Object> receive(Duration timeout) {
            try {
                pipeline.sync();
            } catch (JedisException error) {
                throw lost(error);
            }
            List<Object> replies = new ArrayList<>();
            for (Response<Object> response : responses) {
                try {
                    replies.add(plain(response.get()));
                } catch (JedisDataException refusal) {
                    replies.add(plain(refusal));
                }
            }
            return replies;
        }

        @Override
        public void close() {
            if (!closed) {
                closed = true;
                quietly(pipeline::close);
            }
        }
    }

    private static void quietly(Runnable close) {
        try {
            close.run();
        } catch (JedisException error) {
            // A broken connection fails again as it is closed, and that has been reported.
        }
    }

    private static UncertainException lost(JedisException error) {
        return new UncertainException("the connection failed: " + error.getMessage(), error);
    }

    private static CommandArguments arguments(Command command) {
        List<byte[]> words = command.words();
        CommandArguments arguments = new CommandArguments(() -> words.get(0));
        for (byte[] word : words.subList(1, words.size())) {
            arguments.add(word);
        }
        return arguments;
    }

    private static Object plain(Object reply) {
        if (reply instanceof List<?> items) {
            return plainList(items);
        } else if (reply instanceof JedisDataException refusal) {
            return new RefusedException(refusal.getMessage());
        } else if (reply instanceof Boolean truth) {
            return truth ? 1L : 0L;
        } else if (reply == null || reply instanceof Long || reply instanceof byte[]) {
            return reply;
        }
        return reply.toString().getBytes(StandardCharsets.UTF_8);
    }

    private static List<Object> plainList(List<?> items) {
        List<Object> list = new ArrayList<>(items.size());
        for (Object item : items) {
            if (item instanceof Map.Entry<?, ?> entry) {
                list.add(plain(entry.getKey()));
                list.add(plain(entry.getValue()));
            } else {
                list.add(plain(item));
            }
        }
        return list;
    }
}
