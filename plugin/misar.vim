" Defines Vim's commands, maps and triggers. The host starts on first use. Neovim has misar.lua instead.
if has('nvim') || exists('g:loaded_misar')
  finish
endif
let g:loaded_misar = 1
let s:cpoptions = &cpoptions
set cpoptions&vim

command! -nargs=* -range Misar
      \ call misar#commands#chat(<q-args>, misar#selection#of_range(<range>, <line1>, <line2>), <q-mods>)
command! -nargs=* -range MisarExplore
      \ call misar#commands#chat('/explore ' . <q-args>, misar#selection#of_range(<range>, <line1>, <line2>), <q-mods>)
command! -nargs=* -range=% MisarExplain call misar#commands#lens('Explain', <q-args>, <line1>, <line2>)
command! -nargs=* -range=% MisarFix call misar#commands#lens('Fix', <q-args>, <line1>, <line2>)
command! -nargs=* -range=% MisarRefactor call misar#commands#lens('Refactor', <q-args>, <line1>, <line2>)
command! -nargs=* -range=% MisarTests call misar#commands#lens('Tests', <q-args>, <line1>, <line2>)
command! -nargs=* -range MisarEdit call misar#commands#edit(<q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -bar -range MisarQuick call misar#commands#quick(misar#selection#of_range(<range>, <line1>, <line2>))
command! -bar MisarToggle call misar#commands#toggle()
command! -bar MisarChats call misar#commands#act('/chats', {})
command! -bar MisarReview call misar#commands#act('/review', {})
command! -bar MisarAccept call misar#commands#accept()
command! -nargs=* MisarReject call misar#commands#reject(<q-args>)
command! -bar MisarStop call misar#commands#stop()
command! -bar MisarLog call misar#commands#log()
command! -bar MisarHealth call misar#commands#health()
command! -bar MisarInstall call misar#install#start()

for s:name in ['', 'Explore', 'Explain', 'Fix', 'Refactor', 'Tests', 'Edit', 'Quick']
  execute printf('nnoremap <Plug>(Misar%s) <Cmd>Misar%s<CR>', s:name, s:name)
  execute printf("xnoremap <Plug>(Misar%s) <Cmd>call misar#selection#command('Misar%s')<CR>", s:name, s:name)
endfor
for s:name in ['Toggle', 'Chats', 'Review', 'Accept', 'Reject', 'Stop', 'Log', 'Health', 'Install']
  execute printf('nnoremap <Plug>(Misar%s) <Cmd>Misar%s<CR>', s:name, s:name)
endfor
nnoremap <Plug>(MisarEditOperator) <Cmd>set operatorfunc=misar#selection#operate<CR>g@

inoremap <Plug>(MisarAcceptCompletion) <Cmd>call misar#suggestion#accept('all')<CR>
inoremap <Plug>(MisarAcceptLine) <Cmd>call misar#suggestion#accept('line')<CR>
inoremap <Plug>(MisarAcceptWord) <Cmd>call misar#suggestion#accept('word')<CR>
inoremap <Plug>(MisarDismissCompletion) <Cmd>call misar#suggestion#dismiss()<CR>
augroup misar
  autocmd InsertEnter * call misar#suggestion#begin()
  autocmd FileChangedShellPost * call misar#files#note_outdated(+expand('<abuf>'))
  autocmd SessionLoadPost misar://* call misar#scratch#drop_restored(+expand('<abuf>'))
augroup END

let s:keymaps = type(get(g:, 'misar')) != v:t_dict || !empty(get(g:misar, 'keymaps', 1))
for s:name in ['Explain', 'Fix', 'Refactor', 'Tests']
  let s:keys = '<Leader>m' . tolower(s:name[0])
  execute printf("nnoremap <Plug>(MisarLens%s) <Cmd>call misar#lens#run('%s')<CR>", s:name, s:name)
  for [s:mode, s:plug] in [['n', '<Plug>(MisarLens' . s:name . ')'], ['x', '<Plug>(Misar' . s:name . ')']]
    if s:keymaps && empty(mapcheck(s:keys, s:mode)) && !hasmapto(s:plug, s:mode)
      execute s:mode . 'map' s:keys s:plug
    endif
  endfor
  if has('menu')
    execute 'xmenu 1.900 PopUp.Misar:\ ' . (s:name ==# 'Tests' ? 'Generate\ Tests' : s:name) s:plug
  endif
endfor

let &cpoptions = s:cpoptions
