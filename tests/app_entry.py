"""AppTest cannot start an st.App, so it starts this."""

from app import main

main()
