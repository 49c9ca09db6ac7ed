# In ~/.zshrc, after compinit: eval "$(looptk completion zsh)"
_looptk() {
    local -a offers
    offers=(${(f)"$(looptk completion zsh --words "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    compadd -a offers || _files
}
compdef _looptk looptk
