#!/bin/sh
# Runs the script in $1 through sudo. It travels as start.sh does, and keeps to the same rules.
#
# It reads the user, and then the password twice. The second copy is for a sudo that has to read it
# from the same input as the agent.
read -r user;
IFS= read -r word;
exec 3<&0;
# A password that sudo does not ask for would be passed on, and logged as input.
if [ -z "$word" ] || sudo -n -u "$user" true </dev/null 2>/dev/null; then word=; how=-n; else how=-S; fi;
# sudo gets nothing but the password, so a wrong one is tried once, and log_input has nothing to log.
# Root then takes the input from this process.
direct="(true </proc/$$/fd/3) 2>/dev/null || exit 75; exec </proc/$$/fd/3; read -r _; $1";
# Input that sudo passes on would meet a closed pipe, for which sudo kills the command.
{ [ -z "$word" ] || printf "%s\n" "$word"; } | sudo "$how" -p "" -H -u "$user" /bin/sh -c "$direct";
[ "$?" = 75 ] || exit;
# Another user cannot, and gets it through sudo, which may remember the password by now.
if [ "$how" = -n ] || sudo -n -u "$user" true </dev/null 2>/dev/null; then read -r _; how=-n; fi;
sudo "$how" -p "" -H -u "$user" /bin/sh -c "$1";
# sudo remembers by the parent process, which this keeps from being replaced.
exit
