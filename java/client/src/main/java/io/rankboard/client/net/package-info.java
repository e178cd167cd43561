/** Routing, retries and confirmation. Applications need only {@link io.rankboard.client.net.Driver} from here. */
package io.rankboard.client.net;
