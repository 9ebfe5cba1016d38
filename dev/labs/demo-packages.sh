# shellcheck shell=bash
# Runs inside the twin image, and makes tiny packages to test with:
#   /srv/demo    a Debian repository: demo-a to demo-p, each at 1.0-1, 1.5-1 and 2.0-1, and a few odd ones
#   /srv/signed  a signed one with demo-signed, in the suites `stable` and `next`; its key is key.asc and key.gpg
#   /srv/rpms    an rpm repository: demo-a to demo-h at 1.0-1 and 2.0-1, and demo-epoch
export LC_ALL=C HOME=/root
work=$(mktemp -d)

deb() { # folder name version [field] [postinst]
  local root=$work/$2-$3
  mkdir -p "$1" "$root"/{DEBIAN,etc,"usr/share/$2"}
  echo "$3" | tee "$root/usr/share/$2/version" >"$root/etc/$2.conf"
  echo "/etc/$2.conf" >"$root/DEBIAN/conffiles"
  printf '%s\n' "Package: $2" "Version: $3" 'Architecture: all' 'Maintainer: lab <lab@localhost>' \
    'Description: demo' ${4:+"$4"} >"$root/DEBIAN/control"
  [[ -z ${5:-} ]] || install /dev/null "$root/DEBIAN/postinst"
  [[ -z ${5:-} ]] || printf '#!/bin/sh\n%s\n' "$5" >"$root/DEBIAN/postinst"
  dpkg-deb -Znone --build "$root" "$1/${2}_${3#*:}.deb" >/dev/null
}

sum() { sha256sum "$1" | cut -d' ' -f1; }

index() { # package files, from the repository's root
  for file; do
    dpkg-deb --field "$file"
    printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c%s "$file")" "$(sum "$file")"
  done
}

for name in demo-{a..p}; do
  for version in 1.0-1 1.5-1 2.0-1; do deb /srv/demo "$name" "$version"; done
done
deb /srv/demo demo-epoch 2:1.0-1
deb /srv/demo demo-library 1.0-1
deb /srv/demo demo-extra 1.0-1
deb /srv/demo demo-depends 1.0-1 'Depends: demo-library'
deb /srv/demo demo-recommends 1.0-1 'Recommends: demo-extra'
deb /srv/demo demo-broken 1.0-1 '' 'exit 1'
cd /srv/demo && index ./*.deb >Packages
echo 'deb [trusted=yes] file:/srv/demo ./' >/etc/apt/sources.list.d/demo.list

export GNUPGHOME=$work/keys
install -dm700 "$GNUPGHOME"
gpg -q --batch --passphrase '' --quick-generate-key lab@localhost ed25519 sign never
deb /srv/signed/stable demo-signed 1.0-1
deb /srv/signed/next demo-signed 2.0-1
for suite in stable next; do
  list=main/binary-$(dpkg --print-architecture)/Packages
  cd /srv/signed && mkdir -p "dists/$suite/${list%/*}" && index "$suite"/*.deb >"dists/$suite/$list"
  cd "dists/$suite" && printf '%s\n' "Suite: $suite" "Date: $(date -Ru)" 'Components: main' \
    "Architectures: $(dpkg --print-architecture)" 'SHA256:' " $(sum "$list") $(stat -c%s "$list") $list" |
    gpg -q --clearsign >InRelease
done
gpg --export >/srv/signed/key.gpg
gpg --export --armor >/srv/signed/key.asc
gpgconf --kill all

rpm_package() { # name version [epoch]
  printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' ${3:+"Epoch: $3"} 'Summary: demo' 'License: none' \
    'BuildArch: noarch' '%description' '%install' "mkdir -p %{buildroot}/opt; echo $2 >%{buildroot}/opt/$1" \
    '%files' "/opt/$1" >"$work/demo.spec"
  rpmbuild --quiet -bb --define "_topdir $work" --define '_rpmdir /srv/rpms' --define '__os_install_post %{nil}' "$work/demo.spec"
}

for name in demo-{a..h}; do rpm_package "$name" 1.0 && rpm_package "$name" 2.0; done
rpm_package demo-epoch 1.0 2
createrepo_c --quiet /srv/rpms
mkdir -p /etc/yum.repos.d /etc/dnf/vars
echo 12 >/etc/dnf/vars/releasever
cd / && rm -rf "$work"
