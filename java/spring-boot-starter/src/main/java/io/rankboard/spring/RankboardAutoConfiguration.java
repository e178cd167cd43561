package io.rankboard.spring;

import io.micrometer.core.instrument.binder.MeterBinder;
import io.rankboard.client.Rankboard;
import io.rankboard.client.net.Driver;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.EnvironmentAware;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Sets up {@link Leaderboards} on the application's connection factory. */
@AutoConfiguration
@EnableConfigurationProperties(RankboardProperties.class)
public final class RankboardAutoConfiguration implements EnvironmentAware {
    private static final String HEALTH_IS_ON =
            "${management.health.rankboard.enabled:${management.health.defaults.enabled:true}}";

    @Override
    public void setEnvironment(Environment environment) {
        KnownKeys.check(environment);
    }

    @Bean
    @ConditionalOnMissingBean(Driver.class)
    FactoryDriver rankboardDriver(RedisConnectionFactory factory) {
        return FactoryDriver.of(factory);
    }

    /** The plain client with its long time limits, for jobs and for boards that are not declared. */
    @Bean(destroyMethod = "")
    @ConditionalOnMissingBean
    Rankboard rankboard(Driver driver) {
        return Rankboard.on(driver);
    }

    @Bean
    Leaderboards rankboardLeaderboards(Rankboard client, RankboardProperties settings) {
        return new Leaderboards(client, settings);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class WithMeters {
        @Bean
        MeterBinder rankboardMeters(Leaderboards boards) {
            return new Meters(boards);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    @ConditionalOnExpression(HEALTH_IS_ON)
    static class WithBoot4Health {
        @Bean
        @ConditionalOnMissingBean(name = "rankboardHealthIndicator")
        HealthIndicator rankboardHealthIndicator(Leaderboards boards) {
            return () -> {
                Checkup checkup = Checkup.of(boards);
                return (checkup.up() ? Health.up() : Health.down())
                        .withDetails(checkup.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnExpression(HEALTH_IS_ON)
    static class WithBoot3Health {
        @Bean
        @ConditionalOnMissingBean(name = "rankboardHealthIndicator")
        org.springframework.boot.actuate.health.HealthIndicator rankboardHealthIndicator(Leaderboards boards) {
            return () -> {
                Checkup checkup = Checkup.of(boards);
                return org.springframework.boot.actuate.health.Health.status(checkup.up() ? "UP" : "DOWN")
                        .withDetails(checkup.details())
                        .build();
            };
        }
    }
}
