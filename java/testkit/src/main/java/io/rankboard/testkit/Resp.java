package io.rankboard.testkit;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** One command over RESP2, with no driver, so that tests check a board without the code that they test. */
final class Resp {
    private Resp() {}

    static Object call(int port, Object... words) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(60_000);
            StringBuilder request = new StringBuilder("*" + words.length + "\r\n");
            for (Object word : words) {
                int length = word.toString().getBytes(StandardCharsets.UTF_8).length;
                request.append('$').append(length).append("\r\n").append(word).append("\r\n");
            }
            socket.getOutputStream().write(request.toString().getBytes(StandardCharsets.UTF_8));
            return read(new BufferedInputStream(socket.getInputStream()));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Object read(InputStream in) throws IOException {
        int kind = in.read();
        String line = line(in);
        if (kind == '+') {
            return line;
        } else if (kind == '-') {
            throw new IllegalStateException(line);
        }
        long number = Long.parseLong(line);
        if (kind == ':') {
            return number;
        } else if (number < 0) {
            return null;
        } else if (kind == '$') {
            String text = new String(in.readNBytes((int) number), StandardCharsets.UTF_8);
            line(in);
            return text;
        }
        List<Object> items = new ArrayList<>();
        while (items.size() < number) {
            items.add(read(in));
        }
        return items;
    }

    private static String line(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int b = in.read(); b != '\n'; b = in.read()) {
            if (b < 0) {
                throw new EOFException("the server closed the connection");
            }
            line.write(b);
        }
        return line.toString(StandardCharsets.UTF_8).stripTrailing();
    }
}
