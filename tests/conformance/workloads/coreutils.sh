mkdir -p a/b
cp -a /etc/passwd /etc/group a/b
ln -s b/passwd a/link
ln a/b/group a/hard
mv a/hard a/moved
chmod 640 a/moved
chown 1:1 a/moved
touch -d 2020-02-02 a/moved
mkfifo a/fifo
truncate -s 100000 a/sparse
dd if=a/sparse of=a/copy bs=8k conv=fsync
sort -o a/sorted a/link
cat a/sorted
sha256sum a/copy
stat a/link
stat -f .
du -s a
df .
id
date
uname -a
readlink -f a/link
sleep 0.01
rm -r a
