git init -q -b main repository
cd repository
git config user.name Test
git config user.email test@example.invalid
cp /usr/include/std*.h .
git add .
git commit -qm First
echo changed >> stdio.h
git status
git diff
git commit -qam Second
git log --stat
git repack -adq
git clone -q . ../clone
