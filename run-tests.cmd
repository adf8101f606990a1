@echo off
rem Install what the tests need, and run those for Windows. The others plant faults with Linux's tools.
setlocal
cd /d "%~dp0"
call with-env.cmd python -m pytest tests\other_systems\test_windows.py %*
exit /b %errorlevel%
