"""With SQLAlchemy's ORM."""

from sqlalchemy import create_engine, event, select, update
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker

from .rules import Booking, Service, decide


class Base(DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "bookings"
    id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str]
    seats: Mapped[int]
    expires: Mapped[float | None]
    version: Mapped[int] = mapped_column(default=0)

    @property
    def booking(self):
        return Booking(self.status, self.seats, self.expires)


class Answer(Base):
    __tablename__ = "answers"
    booking: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    ok: Mapped[bool]


class Job(Base):
    __tablename__ = "outbox"
    id: Mapped[int] = mapped_column(primary_key=True)
    booking: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]


def prepare(url, driver):
    engine = create_engine(url.replace("postgresql:", f"postgresql+{driver}:"))
    if driver == "sqlite":
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF"))
    Base.metadata.create_all(engine)
    return sessionmaker(engine, expire_on_commit=False)


class OnSessions(Service):
    def create(self):
        with self.database.begin() as session:
            session.add(Row(id=self.id, **Booking()._asdict()))

    def read(self):
        with self.database() as session:
            return session.get(Row, self.id).booking

    def decide(self, session, row, request):
        key = request and request.key
        if key and (earlier := session.get(Answer, (self.id, key))):
            return earlier.ok, *decide(row.booking, None)[1:]
        ok, new, actions = decide(row.booking, request)
        if key:
            session.add(Answer(booking=self.id, key=key, ok=ok))
        return ok, new, actions


class ConditionalUpdate(OnSessions):
    """Takes no lock. It writes only if the version is still the one it read, or starts again."""

    def send(self, request):
        while True:
            with self.database(autoflush=False) as session:
                row = session.get(Row, self.id)
                ok, new, actions = self.decide(session, row, request)
                unchanged = Row.version == row.version
                if self.bug == "condition_on_status_only":
                    unchanged = Row.status == row.status
                change = update(Row).where(Row.id == self.id, unchanged)
                result = session.execute(change.values(**new._asdict(), version=row.version + 1))
                if result.rowcount or self.bug == "row_count_ignored":
                    session.flush()
                    self.done += actions
                    session.commit()
                    return ok


class Outbox(OnSessions):
    """Commits its actions with the change. Each request, and the scheduler, then sends them."""

    def send(self, request):
        with self.database() as session:
            if self.bug == "stale_identity_map":
                row = session.get(Row, self.id)  # as a check of permissions would
            row = session.scalars(select(Row).filter_by(id=self.id).with_for_update()).one()
            if self.bug == "commit_frees_the_lock":
                session.commit()  # as a helper that writes a log would
            ok, (row.status, row.seats, row.expires), actions = self.decide(session, row, request)
            if self.bug == "outbox_filled_afterwards":
                session.commit()
            session.add_all(Job(booking=self.id, action=name) for name, _ in actions)
            session.commit()
        self.relay()
        return ok

    def relay(self):
        with self.database() as session:
            jobs = select(Job).filter_by(booking=self.id).order_by(Job.id).with_for_update()
            due = session.scalars(jobs).all()
            for job in due:
                session.delete(job)
            if self.bug == "marked_before_sent":
                session.commit()
                self.read()  # for the address to send to
            self.done += [(job.action, job.id) for job in due]
            session.commit()
