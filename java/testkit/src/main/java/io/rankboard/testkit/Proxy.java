package io.rankboard.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;

/** Stands before a server, and can lose a reply after the server has run the command. */
public final class Proxy implements AutoCloseable {
    private final ServerSocket listener;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicReference<String> doomed = new AtomicReference<>();

    public Proxy(Server server) {
        try {
            listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        background(() -> {
            while (true) {
                Socket client = listener.accept();
                background(() -> relay(client, server.port()));
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    public String url() {
        return "redis://127.0.0.1:" + port();
    }

    /** The next request that contains this text reaches the server, and its connection breaks at the reply. */
    public void loseReplyTo(String text) {
        doomed.set(text);
    }

    /** Whether the reply that {@link #loseReplyTo} asked for has been taken. */
    public boolean hasStruck() {
        return doomed.get() == null;
    }

    private void relay(Socket client, int port) throws IOException {
        try (client;
                Socket server = new Socket(InetAddress.getLoopbackAddress(), port)) {
            AtomicBoolean losing = new AtomicBoolean();
            background(() -> copy(client, server, request -> {
                String text = doomed.get();
                if (text != null && request.contains(text) && doomed.compareAndSet(text, null)) {
                    losing.set(true);
                }
                return true;
            }));
            copy(server, client, reply -> !losing.get());
        }
    }

    private void copy(Socket from, Socket to, Predicate<String> passes) throws IOException {
        sockets.add(from);
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[1 << 16];
            int length = from.getInputStream().read(buffer);
            while (length > 0 && passes.test(new String(buffer, 0, length, StandardCharsets.ISO_8859_1))) {
                to.getOutputStream().write(buffer, 0, length);
                length = from.getInputStream().read(buffer);
            }
        } finally {
            sockets.remove(from);
        }
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void background(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException closed) {
                // That is how a relay ends.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() {
        try {
            listener.close();
            for (Socket socket : sockets) {
                socket.close();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
