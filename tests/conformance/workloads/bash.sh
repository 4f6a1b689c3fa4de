trap 'echo caught' USR1
kill -USR1 $$
for word in one two three; do echo "$word"; done | tr a-z A-Z | sort > words
while read -r word; do echo "$word$(echo !)"; done < words
cat <<< "a here-string" >> words
diff <(echo a) <(echo a)
exec 7<> words 7>&-
sleep 30 &
kill $!
wait $! || true
timeout 0.05 sleep 30 || true
(ulimit -n 100; umask 077; cd /; echo /etc/host*)
test -x missing || ./missing || true
