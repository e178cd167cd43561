server.address: 127.0.0.1

spring.data.redis:
  host: 127.0.0.1
  port: 6379

rankboard:
  boards:
    - name: example:bestsellers
      fields:
        - {name: sold}
        - {name: revenue, digits: 2}
      periods:
        - {unit: day, keep: 7}

management:
  endpoints.web.exposure.include: health, metrics
  endpoint.health:
    show-details: always
    probes.enabled: true
  # Boot's own check of a hung server waits for a minute, and the boards' check covers the same ground.
  health.redis.enabled: false
