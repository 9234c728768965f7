#compdef talus
# Completion for zsh. talus says what may come next, and where it offers nothing zsh completes a file's name.
local -a offers
offers=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if ((${#offers})); then
    offers=("${(@)${(@)offers//:/\\:}/$'\t'/:}")
    _describe talus offers
else
    compset -P '--*='
    _files
fi
