#!/usr/bin/env bash
# node.sh PORT: runs inside an instance, makes it a Kubernetes cluster of one node, and prints its address.
set -euo pipefail
export PATH=/opt/kube/bin:$PATH
cd /etc/lab
until [[ $(systemctl is-system-running --wait 2>/dev/null) =~ running|degraded ]]; do sleep 0.2; done
until address=$(ip -4 -o address show eth0 | grep -oE '10\.77\.0\.[0-9]+' | head -n 1); do sleep 0.2; done

# Where cgroup v1 has `cpu` and `cpuacct` apart, the instance's systemd could not mount them.
if [[ -L /sys/fs/cgroup/cpu && ! -e /sys/fs/cgroup/cpu/tasks ]]; then
  mount -o remount,rw /sys/fs/cgroup
  for controller in cpu cpuacct; do
    rm "/sys/fs/cgroup/$controller" && mkdir "/sys/fs/cgroup/$controller"
    mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
  done
  rmdir /sys/fs/cgroup/cpu,cpuacct
fi

cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/busybox:latest"
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d" }
END
mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/lab.conf <<END
{"cniVersion": "0.4.0", "name": "lab", "type": "bridge", "bridge": "pods0", "isGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
END
systemctl restart containerd

mkdir -p image/root/{bin,tmp} && cp /bin/busybox image/root/bin/ && chroot image/root /bin/busybox --install -s /bin
tar -C image/root -cf image/layer.tar .
cat >image/config.json <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 99999 & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <image/layer.tar | cut -c-64)"]}}
END
echo '[{"Config": "config.json", "RepoTags": ["lab.test/busybox:latest", "lab.test/busybox:1", "lab.test/busybox:2"],
  "Layers": ["layer.tar"]}]' >image/manifest.json
tar -C image -c manifest.json config.json layer.tar | ctr -n k8s.io image import - >&2

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""
evictionHard: {memory.available: 10Mi}
imageGCHighThresholdPercent: 100
END

start() { systemd-run --quiet --unit "$1" --property Restart=always --same-dir "/opt/kube/bin/$1" "${@:2}"; }
start etcd --data-dir /var/lib/etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port "$1" --advertise-address "$address" \
  --service-cluster-ip-range 10.96.0.0/16 --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt \
  --authorization-mode RBAC --service-account-issuer lab --service-account-key-file accounts.crt \
  --service-account-signing-key-file accounts.key --kubelet-preferred-address-types InternalIP
until kubectl --kubeconfig admin.kubeconfig get --raw /readyz &>/dev/null; do sleep 0.5; done
for program in kube-controller-manager kube-scheduler; do
  start "$program" --kubeconfig admin.kubeconfig --secure-port 0 --leader-elect=false
done
start kubelet --kubeconfig admin.kubeconfig --config kubelet.yaml --hostname-override node --node-ip "$address"
echo "$address"
