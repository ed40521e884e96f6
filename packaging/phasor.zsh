#compdef phasor
# Completes phasor in zsh. Where the program has nothing to offer, the word is a file name.
local -a offers=(${(f)"$(phasor __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX")"})
offers=(${offers//$'\t'/:})
_describe -V phasor offers || { compset -P '--*='; _files }
