# Completes phasor in fish. Where the program has nothing to offer, the word is a file name.
function __phasor_complete
    set -l word (commandline -ct)
    phasor __complete (commandline -opc)[2..-1] "$word" | string match '?*'
    or __fish_complete_path "$word"
end
complete -c phasor -f -a '(__phasor_complete)'
