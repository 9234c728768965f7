# Completion for fish. talus says what may come next, and where it offers nothing fish completes a file's name.
function __talus_offers
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    talus --complete $words[2..] "$last" 2>/dev/null
end
complete -c talus -f -n '__talus_offers | string length -q' -a '(__talus_offers)'
