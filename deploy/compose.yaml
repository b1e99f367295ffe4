# Three nodes on one host, for trying a cluster out. From this directory:
#
#   export DIBS_TOKEN=$(openssl rand -hex 24) DIBS_CLUSTER_SECRET=$(openssl rand -hex 24)
#   docker compose up --build --detach
#   dibs cluster status --addr 127.0.0.1:7401,127.0.0.1:7402,127.0.0.1:7403
#
# There is no TLS, so the ports are published on loopback only. Before you
# publish them further, see docs/security.md.
name: dibs

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 20s
  read_only: true
  cap_drop: [ALL]
  environment:
    DIBS_LISTEN: 0.0.0.0:7400
    DIBS_DATA: /data
    DIBS_PEERS: n1=n1:7400,n2=n2:7400,n3=n3:7400
    DIBS_TOKENS: admin admin ${DIBS_TOKEN:?set it to the output of openssl rand -hex 24}
    DIBS_CLUSTER_SECRET: ${DIBS_CLUSTER_SECRET:?set it to the output of openssl rand -hex 24}
    DIBS_TRUSTED_NETWORK: "true"

services:
  n1:
    <<: *node
    command: [serve, --id, n1]
    ports: ["127.0.0.1:7401:7400"]
    volumes: ["n1:/data"]
  n2:
    <<: *node
    command: [serve, --id, n2]
    ports: ["127.0.0.1:7402:7400"]
    volumes: ["n2:/data"]
  n3:
    <<: *node
    command: [serve, --id, n3]
    ports: ["127.0.0.1:7403:7400"]
    volumes: ["n3:/data"]

volumes:
  n1:
  n2:
  n3:
