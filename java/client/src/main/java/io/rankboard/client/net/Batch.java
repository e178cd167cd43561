package io.rankboard.client.net;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.UncertainException;
import io.rankboard.client.error.UnreachableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/** Runs many calls to their end, through redirects and outages: in each round, one pipeline for each node. */
final class Batch {
    /** Redirects are followed at once for this many rounds; more means that the nodes disagree. */
    private static final int EAGER_ROUNDS = 4;

    private static final long LONGEST_PAUSE_MS = 250;
    private static final Set<String> PASSING =
            Set.of("TRYAGAIN", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "BUSY", "READONLY", "NOREPLICAS");

    private final Network network;
    private final Confirm confirm;
    private final List<Errand> errands = new ArrayList<>();
    private final long started = System.nanoTime();
    private boolean troubled;

    /** A call, and how far it has come. */
    private static final class Errand {
        final Call call;
        boolean pending = true;
        boolean atomic;
        boolean onReplica;
        /** Where an {@code ASK} sent it, for one attempt. */
        String asked;
        /** Whether it may have run without our seeing the reply. */
        boolean inDoubt;
        /** Its latest result; while it is pending, why it is not done. */
        Object result;
        /** Where its own replies lie among the pipeline's. */
        final List<Integer> places = new ArrayList<>(2);

        Errand(Call call) {
            this.call = call;
            this.atomic = call.atomic();
            this.onReplica = call.onReplica();
        }
    }

    Batch(Network network, List<Call> calls, Confirm confirm) {
        this.network = network;
        this.confirm = confirm;
        calls.forEach(call -> errands.add(new Errand(call)));
    }

    List<Reply> run() {
        long pause = 10;
        for (int round = 1; ; round++) {
            troubled = false;
            exchange(group());
            if (errands.stream().noneMatch(errand -> errand.pending)) {
                break;
            }
            if (troubled || round >= EAGER_ROUNDS) {
                if (System.nanoTime() - started >= network.retry.toNanos()
                        || !Network.pause(Duration.ofMillis(pause))) {
                    break;
                }
                pause = Math.min(LONGEST_PAUSE_MS, pause * 2);
            }
        }
        return errands.stream().map(Batch::outcome).toList();
    }

    private static Reply outcome(Errand errand) {
        // These refusals are of the repeat alone, and say nothing of the attempt whose reply was lost.
        if (errand.inDoubt
                && errand.call.writes()
                && errand.result instanceof RankboardException why
                && (why instanceof UnreachableException
                        || why.getMessage().matches("(OOM|MISCONF|NO[A-Z]+|WRONGPASS) .*"))) {
            return new Reply(new UncertainException("the write may have been applied: " + why.getMessage(), why));
        }
        return new Reply(errand.result, errand.inDoubt);
    }

    /** The nodes are sorted, so that two batches never wait for each other's connections. */
    private Map<String, List<Errand>> group() {
        Map<String, List<Errand>> groups = new TreeMap<>();
        try {
            network.topology.prepare(errands.stream().anyMatch(errand -> errand.pending && errand.onReplica));
        } catch (RankboardException error) {
            errands.stream().filter(errand -> errand.pending).forEach(errand -> fail(errand, error));
            return groups;
        }
        long elapsed = System.nanoTime() - started;
        for (Errand errand : errands) {
            errand.pending &=
                    !errand.inDoubt || elapsed < errand.call.repeatableFor().toNanos();
            if (!errand.pending) {
                continue;
            }
            try {
                String node = errand.asked != null
                        ? errand.asked
                        : network.topology.nodeFor(errand.call.key(), errand.onReplica);
                errand.onReplica &= network.topology.isReader(node);
                groups.computeIfAbsent(node, key -> new ArrayList<>()).add(errand);
            } catch (UnreachableException error) {
                fail(errand, error);
            }
        }
        return groups;
    }

    /** Sends to all the nodes before it reads from any. */
    private void exchange(Map<String, List<Errand>> groups) {
        Map<String, Driver.Link> links = new TreeMap<>();
        try {
            // This may borrow a connection of its own, so it comes before we hold any.
            forEach(
                    groups,
                    links,
                    (node, group) ->
                            network.driver.introduce(node, group.get(0).call.key()));
            forEach(groups, links, (node, group) -> {
                links.put(node, network.driver.open(node, network.timeout));
                links.get(node).send(pipeline(group));
            });
            forEach(groups, links, (node, group) -> receive(node, links.get(node), group));
        } finally {
            links.values().forEach(Driver.Link::close);
        }
    }

    /** A node at which the step fails is left out from then on. */
    private void forEach(
            Map<String, List<Errand>> groups, Map<String, Driver.Link> links, BiConsumer<String, List<Errand>> step) {
        for (String node : List.copyOf(groups.keySet())) {
            try {
                step.accept(node, groups.get(node));
            } catch (RankboardException error) {
                // Failing to get a connection casts no doubt on those that there are.
                if (links.containsKey(node)) {
                    network.driver.forget(node);
                }
                broke(node, groups.remove(node), error);
            }
        }
    }

    private List<Command> pipeline(List<Errand> group) {
        List<Command> commands = new ArrayList<>();
        boolean readOnly = network.driver.isCluster() && group.stream().anyMatch(errand -> errand.onReplica);
        if (readOnly) {
            commands.add(Command.of("READONLY"));
        }
        for (Errand errand : group) {
            List<Command> own = new ArrayList<>(errand.call.commands());
            if (errand.atomic) {
                own.add(0, Command.of("MULTI"));
                own.add(Command.of("EXEC"));
            }
            errand.places.clear();
            for (Command command : own) {
                // One ASKING lasts for a whole transaction.
                if (errand.asked != null && (!errand.atomic || errand.places.isEmpty())) {
                    commands.add(Command.of("ASKING"));
                }
                errand.places.add(commands.size());
                commands.add(command);
            }
            errand.asked = null;
        }
        if (readOnly) {
            commands.add(Command.of("READWRITE"));
        }
        if (confirm != null) {
            commands.add(confirm.command());
        }
        return commands;
    }

    private void receive(String node, Driver.Link link, List<Errand> group) {
        List<Object> replies =
                link.receive(confirm == null ? network.timeout : network.timeout.plus(confirm.timeout()));
        List<Errand> done = new ArrayList<>();
        for (Errand errand : group) {
            List<Object> own = new ArrayList<>(errand.places.size());
            errand.places.forEach(place -> own.add(replies.get(place)));
            if (!refused(node, errand, own)) {
                errand.result = errand.atomic || errand.call.writes() ? own.get(own.size() - 1) : own;
                errand.pending = false;
                done.add(errand);
            }
        }
        if (confirm != null && !done.isEmpty()) {
            confirm(node, link, done, new Reply(replies.get(replies.size() - 1)));
        }
    }

    private void confirm(String node, Driver.Link link, List<Errand> done, Reply waited) {
        Map<String, Object> doubted = new HashMap<>();
        boolean repeats = false;
        for (Errand errand : done) {
            doubted.put(errand.call.key(), network.unconfirmed.get(errand.call.key()));
            repeats |= errand.inDoubt || errand.call.isRepeat().test(new Reply(errand.result));
        }
        doubted.values().removeAll(Collections.singleton(null));
        RankboardException failure = confirm.check(link, waited, repeats || !doubted.isEmpty(), network.timeout);
        if (failure == null) {
            doubted.forEach(network.unconfirmed::remove);
            return;
        }
        // A primary that has lost its replicas may be one that was replaced.
        network.driver.forget(node);
        network.topology.suspect(node);
        for (Errand errand : done) {
            errand.result = failure;
            network.unconfirmed.put(errand.call.key(), new Object());
        }
    }

    private void broke(String node, List<Errand> group, RankboardException error) {
        network.topology.suspect(node);
        for (Errand errand : group) {
            if (error instanceof UncertainException) {
                errand.inDoubt = true;
                if (confirm != null) {
                    network.unconfirmed.put(errand.call.key(), new Object());
                }
            }
            fail(errand, error.isOutage() ? new UnreachableException(error.getMessage(), error.getCause()) : error);
        }
    }

    /** Leaves it pending if the cause is an outage. What a replica fails at goes to the primary at once. */
    private void fail(Errand errand, RankboardException error) {
        errand.result = error;
        errand.pending = error.isOutage() || errand.onReplica;
        troubled |= error.isOutage() && !errand.onReplica;
        errand.onReplica = false;
    }

    /** Deals with an error that is about the whole call. Those of a read's single commands are left in its reply. */
    private boolean refused(String node, Errand errand, List<Object> replies) {
        for (Object reply : replies) {
            if (!(reply instanceof RefusedException error)) {
                continue;
            }
            String text = error.getMessage().replace("EXECABORT Transaction discarded because of: ", "");
            String[] words = text.split(" ");
            UnreachableException outage = new UnreachableException((node + " " + text).strip());
            if (network.driver.isCluster() && (words[0].equals("MOVED") || words[0].equals("ASK"))) {
                String target =
                        words[2].startsWith(":") ? node.substring(0, node.lastIndexOf(':')) + words[2] : words[2];
                if (words[0].equals("ASK")) {
                    errand.asked = target;
                } else {
                    network.topology.moved(errand.call.key(), target);
                }
                errand.onReplica = false;
                errand.result = outage;
            } else if (PASSING.contains(words[0])) {
                network.driver.forget(node);
                network.topology.suspect(node);
                fail(errand, outage);
            } else if (errand.atomic && words[0].equals("OOM")) {
                // A server at its maxmemory queues nothing in MULTI, but still reads.
                errand.atomic = false;
                errand.result = error;
            } else if (errand.atomic || errand.call.writes()) {
                fail(errand, error);
            } else {
                continue;
            }
            return true;
        }
        return false;
    }
}
