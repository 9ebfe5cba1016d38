#!/bin/sh
# Finds the agent on a host, or takes it from standard input, and becomes it.
#
# It travels as one quoted word, through whichever login shell the user has. So its lines are joined
# with spaces, and it holds no single quote, no doubled backslash, and no `!` without a space after it.
# `read` takes no byte beyond its line, which leaves the rest for the agent.
read -r base;
cd 2>/dev/null || cd /;
user=$(id -u);
if [ -n "$base" ]; then
  [ -d "$base" ] || (umask 077; mkdir -p "$base") || exit;
  [ -O "$base" ] || { echo "the thin_dir $base belongs to another user" >&2; exit 1; };
  set -- "$base/salar";
elif [ "$user" = 0 ]; then
  set -- /var/lib/salar /root/.salar;
else
  set -- "$HOME/.salar" "/var/tmp/salar-$user";
fi;
own() { case $1 in /var/tmp/*) [ ! -h "$1" ];; esac && [ -O "$1" ]; };
while read -r hash size name; do
  [ "$hash" = baked ] && exec salar agent --home "$1";
  for home; do
    if [ -z "$size" ]; then
      file=$home/agent/$hash;
      own "$home" && [ -x "$file" ] || continue;
      echo "salar is there";
      exec "$file" agent --hash "$hash" --home "$home";
    fi;
    file=$home/agent/$name;
    # Running an empty file shows whether the mount allows programs.
    if { mkdir -m 700 "$home"; own "$home" && mkdir -p "$home/agent" && true >"$file" && chmod 700 "$file" && "$file"; } </dev/null 2>/dev/null; then
      head -c "$size" >"$file" && [ "$(wc -c <"$file")" -eq "$size" ] && exec "$file" agent --hash "$hash" --home "$home";
      rm -f "$file";
      exit 1;
    fi;
    own "$home" && rm -f "$file" && rmdir "$home/agent" "$home" 2>/dev/null;
  done;
  [ -z "$size" ] || { echo "no program can be kept and run in: $*. Name another folder as thin_dir" >&2; exit 1; };
  echo "salar is wanted on $(uname -sm)";
done
