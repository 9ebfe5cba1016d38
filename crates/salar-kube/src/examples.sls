## kubernetes.manifest_present
shop:
  kubernetes.manifest_present:
    - source: salt://shop/manifests.yaml
    - namespace: shop
    - wait: True

## kubernetes.manifest_absent
shop:
  kubernetes.manifest_absent:
    - source: salt://shop/manifests.yaml
    - namespace: shop

## kubernetes.object_patched
web:
  kubernetes.object_patched:
    - kind: Deployment
    - api_version: apps/v1
    - namespace: shop
    - patch:
        spec: {replicas: 5}

## kubernetes.namespace_present
shop:
  kubernetes.namespace_present

## kubernetes.namespace_absent
shop:
  kubernetes.namespace_absent

## kubernetes.configmap_present
web-settings:
  kubernetes.configmap_present:
    - namespace: shop
    - data: {LOG_LEVEL: info}

## kubernetes.configmap_absent
web-settings:
  kubernetes.configmap_absent:
    - namespace: shop

## kubernetes.secret_present
web-tls:
  kubernetes.secret_present:
    - namespace: shop
    - source: salt://shop/web-tls.yaml

## kubernetes.secret_absent
web-tls:
  kubernetes.secret_absent:
    - namespace: shop

## kubernetes.service_present
web:
  kubernetes.service_present:
    - namespace: shop
    - spec:
        selector: {app: web}
        ports: [{port: 80, targetPort: 8080}]

## kubernetes.service_absent
web:
  kubernetes.service_absent:
    - namespace: shop

## kubernetes.service_account_present
web:
  kubernetes.service_account_present:
    - namespace: shop

## kubernetes.service_account_absent
web:
  kubernetes.service_account_absent:
    - namespace: shop

## kubernetes.deployment_present
web:
  kubernetes.deployment_present:
    - namespace: shop
    - spec:
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: 'nginx:1.27'}]
    - wait: True

## kubernetes.deployment_absent
web:
  kubernetes.deployment_absent:
    - namespace: shop

## kubernetes.pod_present
toolbox:
  kubernetes.pod_present:
    - namespace: shop
    - spec:
        containers: [{name: shell, image: 'debian:12', command: [sleep, infinity]}]

## kubernetes.pod_absent
toolbox:
  kubernetes.pod_absent:
    - namespace: shop

## kubernetes.daemonset_present
log-shipper:
  kubernetes.daemonset_present:
    - namespace: shop
    - source: salt://shop/daemonset.yaml

## kubernetes.daemonset_absent
log-shipper:
  kubernetes.daemonset_absent:
    - namespace: shop

## kubernetes.statefulset_present
db:
  kubernetes.statefulset_present:
    - namespace: shop
    - source: salt://shop/statefulset.yaml

## kubernetes.statefulset_absent
db:
  kubernetes.statefulset_absent:
    - namespace: shop

## kubernetes.replicaset_present
workers:
  kubernetes.replicaset_present:
    - namespace: shop
    - source: salt://shop/replicaset.yaml

## kubernetes.replicaset_absent
workers:
  kubernetes.replicaset_absent:
    - namespace: shop

## kubernetes.job_present
migrate:
  kubernetes.job_present:
    - namespace: shop
    - source: salt://shop/job.yaml

## kubernetes.job_absent
migrate:
  kubernetes.job_absent:
    - namespace: shop

## kubernetes.cron_job_present
nightly-report:
  kubernetes.cron_job_present:
    - namespace: shop
    - source: salt://shop/cron-job.yaml

## kubernetes.cron_job_absent
nightly-report:
  kubernetes.cron_job_absent:
    - namespace: shop

## kubernetes.ingress_present
web:
  kubernetes.ingress_present:
    - namespace: shop
    - source: salt://shop/ingress.yaml

## kubernetes.ingress_absent
web:
  kubernetes.ingress_absent:
    - namespace: shop

## kubernetes.network_policy_present
only-web:
  kubernetes.network_policy_present:
    - namespace: shop
    - source: salt://shop/network-policy.yaml

## kubernetes.network_policy_absent
only-web:
  kubernetes.network_policy_absent:
    - namespace: shop

## kubernetes.horizontal_pod_autoscaler_present
web:
  kubernetes.horizontal_pod_autoscaler_present:
    - namespace: shop
    - source: salt://shop/horizontal-pod-autoscaler.yaml

## kubernetes.horizontal_pod_autoscaler_absent
web:
  kubernetes.horizontal_pod_autoscaler_absent:
    - namespace: shop

## kubernetes.pod_disruption_budget_present
web:
  kubernetes.pod_disruption_budget_present:
    - namespace: shop
    - spec:
        minAvailable: 1
        selector: {matchLabels: {app: web}}

## kubernetes.pod_disruption_budget_absent
web:
  kubernetes.pod_disruption_budget_absent:
    - namespace: shop

## kubernetes.limit_range_present
defaults:
  kubernetes.limit_range_present:
    - namespace: shop
    - source: salt://shop/limit-range.yaml

## kubernetes.limit_range_absent
defaults:
  kubernetes.limit_range_absent:
    - namespace: shop

## kubernetes.resource_quota_present
shop:
  kubernetes.resource_quota_present:
    - namespace: shop
    - spec:
        hard: {pods: '20'}

## kubernetes.resource_quota_absent
shop:
  kubernetes.resource_quota_absent:
    - namespace: shop

## kubernetes.persistent_volume_present
archive:
  kubernetes.persistent_volume_present:
    - source: salt://shop/persistent-volume.yaml

## kubernetes.persistent_volume_absent
archive:
  kubernetes.persistent_volume_absent

## kubernetes.persistent_volume_claim_present
uploads:
  kubernetes.persistent_volume_claim_present:
    - namespace: shop
    - spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}

## kubernetes.persistent_volume_claim_absent
uploads:
  kubernetes.persistent_volume_claim_absent:
    - namespace: shop

## kubernetes.storageclass_present
fast:
  kubernetes.storageclass_present:
    - source: salt://shop/storageclass.yaml

## kubernetes.storageclass_absent
fast:
  kubernetes.storageclass_absent

## kubernetes.priority_class_present
urgent:
  kubernetes.priority_class_present:
    - source: salt://shop/priority-class.yaml

## kubernetes.priority_class_absent
urgent:
  kubernetes.priority_class_absent

## kubernetes.role_present
pod-reader:
  kubernetes.role_present:
    - namespace: shop
    - source: salt://shop/role.yaml

## kubernetes.role_absent
pod-reader:
  kubernetes.role_absent:
    - namespace: shop

## kubernetes.role_binding_present
read-pods:
  kubernetes.role_binding_present:
    - namespace: shop
    - source: salt://shop/role-binding.yaml

## kubernetes.role_binding_absent
read-pods:
  kubernetes.role_binding_absent:
    - namespace: shop

## kubernetes.cluster_role_present
node-reader:
  kubernetes.cluster_role_present:
    - source: salt://shop/cluster-role.yaml

## kubernetes.cluster_role_absent
node-reader:
  kubernetes.cluster_role_absent

## kubernetes.cluster_role_binding_present
read-nodes:
  kubernetes.cluster_role_binding_present:
    - source: salt://shop/cluster-role-binding.yaml

## kubernetes.cluster_role_binding_absent
read-nodes:
  kubernetes.cluster_role_binding_absent

## kubernetes.custom_resource_definition_present
carts.shop.example.com:
  kubernetes.custom_resource_definition_present:
    - source: salt://shop/custom-resource-definition.yaml

## kubernetes.custom_resource_definition_absent
carts.shop.example.com:
  kubernetes.custom_resource_definition_absent

## kubernetes.gateway_present
public:
  kubernetes.gateway_present:
    - namespace: shop
    - source: salt://shop/gateway.yaml

## kubernetes.gateway_absent
public:
  kubernetes.gateway_absent:
    - namespace: shop

## kubernetes.gateway_class_present
edge:
  kubernetes.gateway_class_present:
    - source: salt://shop/gateway-class.yaml

## kubernetes.gateway_class_absent
edge:
  kubernetes.gateway_class_absent

## kubernetes.http_route_present
web:
  kubernetes.http_route_present:
    - namespace: shop
    - source: salt://shop/http-route.yaml

## kubernetes.http_route_absent
web:
  kubernetes.http_route_absent:
    - namespace: shop

## kubernetes.reference_grant_present
from-edge:
  kubernetes.reference_grant_present:
    - namespace: shop
    - source: salt://shop/reference-grant.yaml

## kubernetes.reference_grant_absent
from-edge:
  kubernetes.reference_grant_absent:
    - namespace: shop

## kubernetes.set_absent
shop:
  kubernetes.set_absent:
    - namespace: shop

## kubernetes.helm_release_present
ingress:
  kubernetes.helm_release_present:
    - chart: ingress-nginx
    - repo: https://kubernetes.github.io/ingress-nginx
    - version: 4.12.0
    - namespace: ingress
    - create_namespace: True
    - values: {controller: {replicaCount: 2}}

## kubernetes.helm_release_absent
ingress:
  kubernetes.helm_release_absent:
    - namespace: ingress

## kubernetes.node_label_present
example.com/zone:
  kubernetes.node_label_present:
    - node: worker1
    - value: north

## kubernetes.node_label_absent
example.com/zone:
  kubernetes.node_label_absent:
    - node: worker1

## kubernetes.node_label_folder_absent
example.com:
  kubernetes.node_label_folder_absent:
    - node: worker1

## kubernetes.node_annotation_present
example.com/owner:
  kubernetes.node_annotation_present:
    - node: worker1
    - value: shop

## kubernetes.node_annotation_absent
example.com/owner:
  kubernetes.node_annotation_absent:
    - node: worker1

## kubernetes.node_annotation_folder_absent
example.com:
  kubernetes.node_annotation_folder_absent:
    - node: worker1

## kubernetes.node_cordoned
worker1:
  kubernetes.node_cordoned

## kubernetes.node_uncordoned
worker1:
  kubernetes.node_uncordoned

## kubernetes.node_tainted
worker1:
  kubernetes.node_tainted:
    - key: gpu
    - effect: NoSchedule

## kubernetes.node_untainted
worker1:
  kubernetes.node_untainted:
    - key: gpu
