## rabbitmq_cluster.joined
cluster:
  rabbitmq_cluster.joined:
    - host: mq1

## rabbitmq_cluster.join
cluster:
  rabbitmq_cluster.join:
    - host: mq1

## rabbitmq_plugin.enabled
rabbitmq_management:
  rabbitmq_plugin.enabled

## rabbitmq_plugin.disabled
rabbitmq_mqtt:
  rabbitmq_plugin.disabled

## rabbitmq_policy.present
short queues:
  rabbitmq_policy.present:
    - pattern: ^jobs
    - definition: {max-length: 1000}

## rabbitmq_policy.absent
mirrors:
  rabbitmq_policy.absent

## rabbitmq_upstream.present
east:
  rabbitmq_upstream.present:
    - uri: amqp://mq.east.example.com

## rabbitmq_upstream.absent
west:
  rabbitmq_upstream.absent

## rabbitmq_user.present
shop:
  rabbitmq_user.present:
    - password: {{ pillar.get('password', 'secret')
    - json }}
    - perms: [shop: ['.*', '.*', '.*']]

## rabbitmq_user.absent
guest:
  rabbitmq_user.absent

## rabbitmq_vhost.present
shop:
  rabbitmq_vhost.present

## rabbitmq_vhost.absent
old:
  rabbitmq_vhost.absent
