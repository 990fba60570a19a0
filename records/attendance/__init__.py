"""From passages to days: present, late, absent, and the hours inside."""
